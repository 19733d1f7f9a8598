"""What a record rests on in the code, and whether that has moved. Laptops compare, and people decide."""
