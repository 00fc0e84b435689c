"""A developer's vault, and prompts as people type them. The labels are model-labelled."""

MEMORIES = {
    "port": "The staging Postgres database listens on port 6432 behind pgbouncer.",
    "migrate": "Database migrations are run with alembic upgrade head, never by hand.",
    "deploy": "Deploys to production go through the release workflow in Actions and need Dana's approval.",
    "friday": "We decided not to deploy on Fridays after the March outage.",
    "flaky": "test_checkout_retry is flaky because it depends on the wall clock.",
    "pytest": "The test suite runs with uv run pytest -n 4 and needs Docker for the integration tests.",
    "redis": "Sessions are cached in Redis with a 30 minute TTL.",
    "jwt": "Auth uses short-lived JWT access tokens and rotating refresh tokens.",
    "stripe": "Stripe webhooks must be verified with the signing secret before the body is parsed.",
    "money": "Money amounts are stored as integer cents, never as floats.",
    "ticket": "OPS-417 tracks the memory leak in the PDF export worker.",
    "pnpm": "The frontend uses pnpm, not npm or yarn.",
    "tailwind": "We chose Tailwind over styled-components for the dashboard.",
    "commits": "The user prefers short imperative commit messages without emoji.",
    "tabs": "The user prefers type hints on every Python function.",
    "rate": "The public API is rate limited to 100 requests a minute per key.",
    "s3": "User uploads go to the acme-uploads S3 bucket in eu-west-1.",
    "logs": "Production logs are in Grafana Loki and are kept for 14 days.",
    "sentry": "Errors are reported to Sentry, with PII scrubbing turned on.",
    "celery": "Background jobs run on Celery with RabbitMQ as the broker.",
    "email": "Transactional email is sent through Postmark; staging uses a sandbox stream.",
    "flags": "Feature flags live in Unleash and must be removed within two releases.",
    "tz": "All timestamps are stored in UTC and converted in the browser.",
    "docker": "The Docker image must be built for linux/amd64, because the ARM build breaks wkhtmltopdf.",
    "oncall": "Priya is on call for the billing service this quarter.",
    "search": "Product search uses Meilisearch, reindexed nightly at 02:00.",
    "cors": "CORS origins are listed in config/security.py.",
    "branch": "Pull requests are squash-merged into main after one review.",
    "laptop": "The user's laptop is an M2 MacBook with zsh and Neovim.",
    "peanuts": "The user is allergic to peanuts.",
    "backup": "Database backups are taken every six hours with pgBackRest.",
    "i18n": "Translations are managed in Crowdin; only en.json is edited by hand.",
    "fixed": "Fixed the login redirect loop by setting SameSite=Lax on the session cookie.",
    "tests": "All tests passed after the upgrade to Django 5.",
    "readme": "The README explains how to set up the local environment.",
    "python": "The backend runs on Python 3.12.",
}

TRACE = "\n".join(
    f'  File "/app/lib/step{n}.py", line {n * 7}, in call\n    return inner(x)' for n in range(30)
)

#: Each prompt, and the memories that it should bring.
ON_A_SUBJECT = {
    "which port is the staging db on?": ["port"],
    "hey, back from lunch. I added a nullable column to the orders model earlier and I don't remember "
    "how we apply schema migrations here. can you sort that out and then tell me what you did?": ["migrate"],
    "OK that looks good, thanks. It's Friday afternoon and I'd like to get this out before the weekend. "
    "Can you deploy it to production?": ["deploy", "friday"],
    "ugh CI is red again, test_checkout_retry failed but it passes locally. no idea why": ["flaky"],
    "Customers complain that they get logged out after half an hour. I looked around a bit but got lost. "
    "Where do we keep sessions and when do they expire?": ["redis"],
    "I need to add a handler for the invoice.paid webhook from Stripe. Keep it small, follow what the others "
    "do, and don't touch anything else.": ["stripe"],
    "let's add a discount field to the cart. should the amount be a float or a decimal?": ["money"],
    "pick up OPS-417 please": ["ticket"],
    "can you npm install date-fns in the frontend and use it for the date picker": ["pnpm"],
    "Great work. Now write a commit message for all this and push it.": ["commits"],
    "A partner says they get 429s from our API when they sync their catalogue, which is pretty big. "
    "What are our rate limits again? Draft a polite reply too.": ["rate"],
    "where do uploaded avatars end up?": ["s3"],
    "something blew up in prod last night around 3am, where can I find the logs": ["logs"],
    "The report takes 40 seconds and the request times out. Let's move it into a background job. "
    "Use whatever we already have for that.": ["celery"],
    "I want to send a welcome email after signup, nothing fancy": ["email"],
    "put the new checkout behind a feature flag so we can roll it out slowly": ["flags"],
    f"docker build fails on my mac, see below\n```\n{TRACE}\nwkhtmltopdf: exec format error\n```": ["docker"],
    "who should I ping about billing being down?": ["oncall"],
    "New products don't show up in search until the next day. Is that expected? Marketing is asking.": [
        "search"
    ],
    "the browser blocks requests from the new admin domain with a CORS error": ["cors"],
    "Two things. First, add German translations for the settings page. Second, check how often the database "
    "is backed up, legal wants to know.": ["i18n", "backup"],
    "how do I run the tests": ["pytest"],
    "login keeps redirecting in a loop on safari, didn't we have this before?": ["fixed"],
    "so I was thinking about the mobile app and how it would stay signed in and it depends on how our "
    "auth tokens work and whether they can be refreshed so could you look into that": ["jwt"],
}

ON_NONE = [
    "ok go on",
    "yes please",
    "thanks, that works!",
    "fix it",
    "try again",
    "no, undo that and do the second option instead",
    "looks good to me, continue",
    "hmm that's still not working",
    "can you explain that in more detail?",
    "why?",
    "do it today",
    "I did that yesterday.",
    "/clear",
    "all good",
    "the user",
    "what's the error?",
    "make it shorter",
    "how to bake sourdough",
    "Write a haiku about autumn. Make it a little sad, but not too sad.",
    "What's the difference between a mutex and a semaphore?",
    "rename the variable tmp to total in this function",
    "My sister is getting married in June and I have to give a toast. Any ideas? Keep it short.",
    "Reverse a linked list in Rust, and explain the borrow checker errors that I will run into.",
    "add a docstring to this class",
    "I'm going to grab a coffee, back in 30 minutes.",
    "Please read the file again, I changed a few lines. Then tell me whether the loop is right.",
    "好的，继续",
    "продолжай",
]
