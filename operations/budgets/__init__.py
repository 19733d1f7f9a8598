"""Every monthly cap in one place: the overall one, employees', and standing orders'."""
