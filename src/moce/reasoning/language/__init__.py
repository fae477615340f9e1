"""Reading a question: its words, the operations that they hint at, and what it asks for."""
