"""SKILL.md folders: finding them, reading them leniently, and keeping their versions."""
