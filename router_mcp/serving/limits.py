"""What the router accepts from its clients. More is refused at once."""

MAX_REQUEST_BYTES = 32 * 2**20
MAX_REQUESTS_IN_FLIGHT = 1_024
MAX_WAITING_SELECTIONS = 128
MAX_HTTP_SESSIONS = 10_000
MAX_SUBSCRIPTIONS = 1_000
MAX_PARKED_CALLS = 256
MAX_INPUT_ROUNDS = 32
# Beyond this, the oldest notifications for a client that doesn't read are dropped.
MAX_WAITING_NOTIFICATIONS = 1_024
