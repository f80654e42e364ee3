"""Jobs that are so close that one's server can often serve the other's requests, so neither is the other's rival."""

_FAMILIES = (
    "sql-database data-warehouse database-hosting time-series-database low-code-database business-intelligence "
    "document-database",
    "terminal remote-servers code-sandbox code-execution desktop-automation system-monitor notebooks",
    "filesystem file-writing",
    "browser-automation browser-devtools browser-tabs",
    "web-search web-scraping news",
    "hacker-news tech-news",
    "monitoring log-search network-monitoring",
    "issue-tracker project-management todo-list agent-task-planning",
    "assistant-memory knowledge-graph knowledge-base",
    "structured-reasoning reasoning",
    "image-generation media-generation video-generation",
    "video-transcripts video-search video-platform",
    "email email-delivery",
    "domains domain-names dns",
    "ip-lookup ip-geolocation geolocation",
    "anime anime-tracking",
    "blockchain blockchain-data blockchain-explorer crypto-wallet crypto-portfolio crypto-swaps dex-trading",
    "crypto-prices crypto-trading crypto-exchange crypto-research market-data technical-indicators",
)
_FIRST = {job: jobs.split()[0] for jobs in _FAMILIES for job in jobs.split()}


def family(job: str) -> str:
    return _FIRST.get(job, job)
