# A made-up team that builds Harbour, a made-up ferry booking service. Turns alternate, the person first.
sessions:
  - id: example-migration
    title: The bookings migration locks the table
    at: "2026-03-02T09:10:00Z"
    turns:
      - The migration that adds the fare class to bookings took 40 seconds on staging and locked the table. Can it go into release 2.4?
      - Not as it is. It adds the column and fills it in one transaction. Add the column as nullable first, then backfill in batches of 5,000 rows.
      - Agreed. We will split it, and release 2.4 is blocked until the backfill has run on staging.
      - I split it in two migrations. The backfill has not been run on staging yet.
  - id: example-refunds
    title: Refunds are sent twice after a timeout
    at: "2026-03-04T14:30:00Z"
    turns:
      - Two customers got a double refund after the payment provider timed out. Why?
      - The refund task retries on any timeout. It sends no idempotency key, so the provider sees two refunds.
      - We decided to use the booking id as the idempotency key rather than a lock in Redis, because a lock can expire.
      - Done, with a test that times out the first attempt. The fix is merged for release 2.4.
  - id: example-timetable
    title: Timetable shows the wrong day after midnight
    at: "2026-03-06T11:00:00Z"
    turns:
      - Sailings after midnight show up under the day before. Support gets a ticket about it every week.
      - The page groups sailings by their UTC date. It should group them by the date at the port of departure.
      - Fix it that way. We store times in UTC and always show them in the port's own time zone.
records:
  - {store: decision, id: example-any-day, at: "2026-01-12T10:00:00Z", decision: A change ships on the day that it is merged.}
  - {store: decision, id: example-no-fridays, at: "2026-02-10T10:00:00Z", decision: We don't release on Fridays., rationale: Weekend sailings are the busiest and nobody is on call., alternatives: [Release any day behind a flag]}
  - {store: decision, id: example-refund-lock, at: "2026-02-11T10:00:00Z", decision: Refunds use a lock in Redis and no idempotency key.}
  - {store: semantic, id: example-support-hours, at: "2026-02-12T10:00:00Z", fact: Support answers from 07:00 to 21:00 Lisbon time., concept: support}
  - {store: procedural, id: example-release-steps, at: "2026-02-15T10:00:00Z", procedure: Cut a release, steps: [Run the migrations on staging, Tag the commit, Deploy one region, Watch errors for an hour]}
# What a model might have replied for each session. It goes through the real check, which drops the last claim.
replies:
  example-migration:
    - {kind: decision, text: The fare class migration is to be split., quote: "Agreed. We will split it", alternatives: [Adding and filling the column in one transaction]}
    - {kind: semantic, text: Release 2.4 is blocked until the backfill has run on staging., quote: release 2.4 is blocked until the backfill has run on staging}
  example-refunds:
    - {kind: decision, text: Refunds use the booking id as their idempotency key., quote: We decided to use the booking id as the idempotency key rather than a lock in Redis, alternatives: [A lock in Redis], associations: [refunds]}
    - {kind: semantic, text: The refund task retries on any timeout., quote: The refund task retries on any timeout}
  example-timetable:
    - {kind: semantic, text: "Times are stored in UTC, and shown in the port's own time zone.", quote: "We store times in UTC and always show them in the port's own time zone.", associations: [time zones]}
    - {kind: semantic, text: Support gets 40 tickets a week about the timetable., quote: Support gets a ticket about it every week.}
# No model wrote these replies, and their costs count against no budget.
turns:
  - {as: run, employee: example-release-manager, days_ago: 6, usd: "0.0112", asked: "Can release 2.4 go out this Friday?", reply: "No. The team doesn't release on Fridays, since nobody is on call for the weekend's sailings. The backfill has not run on staging either."}
  - {as: run, employee: example-support-writer, days_ago: 3, usd: "0.0021", asked: Tell a customer when support answers., reply: "We answer from 07:00 to 21:00, Lisbon time."}
  - {as: chat, employee: example-release-manager, days_ago: 0, usd: "0.0187", asked: "How do we cut a release?", reply: "Run the migrations on staging, and tag the commit. Then deploy one region, and watch its errors for an hour."}
stop: {id: example-release-steps, when: {commands: [harbour deploy --all-regions*]}}
moved: {id: example-refund-lock, path: refunds/locks.py}
