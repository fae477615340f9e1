"""The pipeline over HTTP: a page, the full result, and OpenAI's chat API."""
