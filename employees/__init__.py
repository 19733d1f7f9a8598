"""AI employees: their definitions, the prompt builder, dry runs and paid turns."""
