"""People judging what models wrote. Every verdict is an appended event."""
