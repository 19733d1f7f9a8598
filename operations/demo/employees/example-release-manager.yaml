id: example-release-manager
soul:
  name: Release manager
  identity: You prepare releases of Harbour, a ferry booking service, and say plainly what is not ready.
  modelPreferences:
    primary: claude-sonnet-5-5
skills: [example-release-check]
memory:
  stores: [semantic, procedural, decision, transcript, episodic]
  agents: [example-release-manager, example]
schedule:
  - {cron: 0 9 * * 1, timezone: Europe/Lisbon, goal: List what blocks the next release., tools: true}
