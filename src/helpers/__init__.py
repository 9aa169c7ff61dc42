"""What the chapters of marrowbook share, and what has to be fast."""
