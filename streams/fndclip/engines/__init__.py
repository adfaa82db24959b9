"""Three ways to run FND-CLIP's one torch module: as it is, in int8, or in half precision."""
