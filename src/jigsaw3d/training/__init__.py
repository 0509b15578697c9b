"""The paper's training: pairs rendered from textured assets, and the loop that learns from them."""
