"""The page for finding and labelling images, and the server behind it."""
