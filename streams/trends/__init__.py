"""Claims that are spreading: the Faust app that counts them."""
