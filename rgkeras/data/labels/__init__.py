"""Labels: from tables or from folders, and how their classes are spelt."""
