"""What `gdm init` guesses from a folder of recordings."""
