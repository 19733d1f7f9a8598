"""Long-lived chats with tools. A prompt changes only at a compaction, and every compaction rebuilds it."""
