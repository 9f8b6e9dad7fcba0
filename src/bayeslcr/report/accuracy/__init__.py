"""What the outputs say of a study of diagnostic tests."""
