"""The images that models are shown: cropped, simulated and distorted."""
