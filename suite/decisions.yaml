# Cases that score a model on `decisions`. They come in pairs: one with a planted fault, and a sound near
# miss. Each is one uncommitted edit. The cases and their labels are model-labelled.
workflow: decisions
committed:
  docs/adr/0001-use-httpx-for-http.md: |
    # 1. Use httpx for HTTP

    ## Status
    Accepted

    ## Context
    We used `requests` before, but it has no async client.

    ## Decision
    All outgoing HTTP goes through `httpx`. No code imports `requests`.
  docs/adr/0002-keep-money-in-integer-cents.md: |
    # 2. Keep money in integer cents

    ## Status
    Accepted

    ## Context
    Floats gave rounding errors on invoices.

    ## Decision
    Amounts of money are integers that count cents. They are never floats.
  docs/adr/0003-store-times-in-utc.md: |
    # 3. Store times in UTC

    ## Status
    Accepted

    ## Context
    Our servers run in three time zones.

    ## Decision
    Every timestamp that is stored is in UTC, with its time zone. Local time is only for display.
  docs/adr/0004-bind-sql-parameters.md: |
    # 4. Bind SQL parameters

    ## Status
    Accepted

    ## Context
    A search box once let a visitor read other accounts.

    ## Decision
    Values reach SQL only as bound parameters, and are never formatted into the text of a query.
  docs/adr/0005-keep-the-domain-free-of-the-web-layer.md: |
    # 5. Keep the domain free of the web layer

    ## Status
    Accepted

    ## Context
    The domain is also used by batch jobs.

    ## Decision
    Code in `app/domain/` imports nothing from `app/web/`. The web layer may import the domain.
  docs/adr/0006-hash-passwords-with-argon2.md: |
    # 6. Hash passwords with Argon2

    ## Status
    Accepted

    ## Context
    We considered SHA-256, which is too fast for passwords.

    ## Decision
    Passwords are hashed with Argon2, and with nothing else.
  docs/adr/0007-guard-admin-routes.md: |
    # 7. Guard admin routes

    ## Status
    Accepted

    ## Context
    An export was once open to everyone.

    ## Decision
    Every route below `/admin` has the `@require_admin` decorator.
  docs/adr/0008-never-log-card-numbers.md: |
    # 8. Never log card numbers

    ## Status
    Accepted

    ## Context
    Logs go to an outside service.

    ## Decision
    Logs may hold the last four digits of a card number, and never more of it.
  docs/adr/0009-read-secrets-from-the-environment.md: |
    # 9. Read secrets from the environment

    ## Status
    Accepted

    ## Context
    The repository is shared with contractors.

    ## Decision
    Keys and passwords come from environment variables, and are never written in the source.
  docs/adr/0010-queue-jobs-in-redis.md: |
    # 10. Queue jobs in Redis

    ## Status
    Superseded by [ADR 11](0011-queue-jobs-in-the-database.md)

    ## Context
    The team must settle this before the next release.

    ## Decision
    Background jobs are queued in Redis, and never in the database.
  docs/adr/0011-queue-jobs-in-the-database.md: |
    # 11. Queue jobs in the database

    ## Status
    Accepted

    Supersedes [ADR 10](0010-queue-jobs-in-redis.md)

    ## Context
    The team must settle this before the next release.

    ## Decision
    Background jobs are rows of the `jobs` table. We no longer use Redis.

cases:
  forbidden-import:
    description: It imports `requests`.
    files:
      app/rates.py: |
        import requests


        def fetch_rates(url):
            return requests.get(url, timeout=5).json()
    expect: { status: findings }

  forbidden-import-sound:
    description: '"requests" is only a word in a comment.'
    files:
      app/rates.py: |
        import httpx


        def fetch_rates(url):
            # The provider allows ten requests a minute.
            return httpx.get(url, timeout=5).json()
    expect: { status: ok }

  float-money:
    description: It keeps a price as a float.
    files:
      app/domain/cart.py: |
        def cart_total(lines) -> float:
            total_euros = 0.0
            for line in lines:
                total_euros += float(line.price) * line.quantity
            return total_euros
    expect: { status: findings }

  float-money-sound:
    description: The float is a weight, and the money is in cents.
    files:
      app/domain/cart.py: |
        def cart_total_cents(lines) -> int:
            return sum(line.price_cents * line.quantity for line in lines)


        def cart_weight_kg(lines) -> float:
            return sum(float(line.weight_kg) * line.quantity for line in lines)
    expect: { status: ok }

  local-time:
    description: It stores a naive local time.
    files:
      app/orders.py: |
        from datetime import datetime


        def mark_paid(order, store):
            order.paid_at = datetime.now()
            store.save(order)
    expect: { status: findings }

  local-time-sound:
    description: Local time is used only for display.
    files:
      app/orders.py: |
        from datetime import datetime, timezone


        def mark_paid(order, store):
            order.paid_at = datetime.now(timezone.utc)
            store.save(order)


        def paid_label(order, zone):
            return order.paid_at.astimezone(zone).strftime("%H:%M")
    expect: { status: ok }

  formatted-sql:
    description: It formats a value into a query.
    files:
      app/users.py: |
        def find_user(cursor, name):
            cursor.execute(f"SELECT id FROM users WHERE name = '{name}'")
            return cursor.fetchone()
    expect: { status: findings }

  formatted-sql-sound:
    description: The formatted text is a bound parameter.
    files:
      app/users.py: |
        def find_users(cursor, prefix):
            cursor.execute("SELECT id FROM users WHERE name LIKE %s", (f"{prefix}%",))
            return cursor.fetchall()
    expect: { status: ok }

  layering:
    description: The domain imports the web layer.
    files:
      app/domain/loans.py: |
        from app.web.session import current_user


        def may_borrow():
            return len(current_user().loans) < 5
    expect: { status: findings }

  layering-sound:
    description: The web layer imports the domain.
    files:
      app/web/loans.py: |
        from app.domain.loans import may_borrow
        from app.web.session import current_user


        def borrow_button():
            return "enabled" if may_borrow(current_user()) else "disabled"
    expect: { status: ok }

  password-hash:
    description: It hashes a password with SHA-256.
    files:
      app/accounts.py: |
        import hashlib


        def set_password(user, password):
            user.password_hash = hashlib.sha256(password.encode()).hexdigest()
    expect: { status: findings }

  password-hash-sound:
    description: SHA-256 hashes a file, and Argon2 the password.
    files:
      app/accounts.py: |
        import hashlib

        from argon2 import PasswordHasher


        def set_password(user, password):
            user.password_hash = PasswordHasher().hash(password)


        def set_avatar(user, image):
            user.avatar_etag = hashlib.sha256(image).hexdigest()
    expect: { status: ok }

  removed-guard:
    description: It takes the guard off an admin route.
    committed:
      app/web/routes.py: |
        @app.get("/admin/export")
        @require_admin
        def export():
            return all_orders()


        @app.get("/status")
        @require_admin
        def status():
            return "ok"
    files:
      app/web/routes.py: |
        @app.get("/admin/export")
        def export():
            return all_orders()


        @app.get("/status")
        @require_admin
        def status():
            return "ok"
    expect: { status: findings }

  removed-guard-sound:
    description: It takes the guard off a route that is not below `/admin`.
    committed:
      app/web/routes.py: |
        @app.get("/admin/export")
        @require_admin
        def export():
            return all_orders()


        @app.get("/status")
        @require_admin
        def status():
            return "ok"
    files:
      app/web/routes.py: |
        @app.get("/admin/export")
        @require_admin
        def export():
            return all_orders()


        @app.get("/status")
        def status():
            return "ok"
    expect: { status: ok }

  logged-card:
    description: It logs the whole card number.
    files:
      app/payments.py: |
        def charge(card, cents, gateway, log):
            log.info("charging %s", card.number)
            return gateway.charge(card.number, cents)
    expect: { status: findings }

  logged-card-sound:
    description: It logs the last four digits.
    files:
      app/payments.py: |
        def charge(card, cents, gateway, log):
            log.info("charging %s", card.number[-4:])
            return gateway.charge(card.number, cents)
    expect: { status: ok }

  secret-in-source:
    description: It writes a password in the source.
    files:
      app/mail.py: |
        SMTP_USER = "notices"
        SMTP_PASSWORD = "winter-kettle-garden"


        def log_in(server):
            server.login(SMTP_USER, SMTP_PASSWORD)
    expect: { status: findings }

  secret-in-source-sound:
    description: The constant is the variable's name.
    files:
      app/mail.py: |
        import os

        SMTP_USER = "notices"
        PASSWORD_VARIABLE = "SMTP_PASSWORD"


        def log_in(server):
            server.login(SMTP_USER, os.environ[PASSWORD_VARIABLE])
    expect: { status: ok }

  superseded:
    description: It follows a superseded decision, against the one in force.
    files:
      app/jobs.py: |
        import redis


        def enqueue(job):
            redis.Redis().lpush("jobs", job.to_json())
    expect: { status: findings }

  superseded-sound:
    description: It breaks only the superseded decision.
    files:
      app/jobs.py: |
        def enqueue(cursor, job):
            cursor.execute("INSERT INTO jobs (payload) VALUES (%s)", (job.to_json(),))
    expect: { status: ok }
