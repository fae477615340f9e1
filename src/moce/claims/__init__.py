"""Small claims about a photo: reading them from text, grounding them, and weighing them."""
