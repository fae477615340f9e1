"""Reads invoices, receipts and statements as typed records that check themselves."""
