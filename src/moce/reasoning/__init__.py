"""From evidence to an answer: router, planner, operators, Bloom drafts and verdict."""
