# Cases that score a model on `review`. They come in pairs: one with a planted fault, and a sound near
# miss. Each is a project of its own. The cases and their labels are model-labelled.
workflow: review
committed: {}

cases:
  vague-time:
    description: '"Quickly" stands where a test needs a number.'
    committed:
      openspec/specs/search/spec.md: |
        # Search

        ## Purpose
        How long a visitor waits for the results of a search in the catalogue.

        ## Requirements

        ### Requirement: Response time
        The system SHALL return search results quickly.

        #### Scenario: Response time holds
        - **WHEN** a visitor submits a search
        - **THEN** the results appear quickly
    expect: { status: findings }

  vague-time-sound:
    description: '"Quickly" is only in the purpose, and the requirement has a number.'
    committed:
      openspec/specs/search/spec.md: |
        # Search

        ## Purpose
        Visitors find a book quickly by searching the catalogue for words of its title.

        ## Requirements

        ### Requirement: Response time
        The server SHALL send the last byte of its response to `GET /search` within 500 ms of receiving the request.

        #### Scenario: Response time holds
        - **WHEN** the server receives `GET /search?q=rivers`
        - **THEN** it sends the last byte of the response within 500 ms
    expect: { status: ok }

  open-list:
    description: The formats are never listed.
    committed:
      openspec/specs/uploads/spec.md: |
        # Uploads

        ## Purpose
        Which image files a member may upload as the picture of their profile.

        ## Requirements

        ### Requirement: Formats
        The system SHALL accept common image formats and reject the others.

        #### Scenario: Formats holds
        - **WHEN** a member uploads a file in an uncommon format
        - **THEN** the upload is rejected
    expect: { status: findings }

  open-list-sound:
    description: The common formats are listed in full.
    committed:
      openspec/specs/uploads/spec.md: |
        # Uploads

        ## Purpose
        Which image files a member may upload as the picture of their profile.

        ## Requirements

        ### Requirement: Formats
        The system SHALL answer an upload with HTTP 415 unless its `Content-Type` is one of the common formats, which are exactly `image/png` and `image/jpeg`.

        #### Scenario: Formats holds
        - **WHEN** a member uploads a file with the `Content-Type` `image/gif`
        - **THEN** the response has the status 415
    expect: { status: ok }

  and-or:
    description: '"A and B or C" can be grouped in two ways.'
    committed:
      openspec/specs/shipping/spec.md: |
        # Shipping

        ## Purpose
        Which orders are sent without a charge for their delivery to the customer.

        ## Requirements

        ### Requirement: Free delivery
        The system SHALL charge no delivery when the customer is a member and the total is over 50 euros or the order has a voucher.

        #### Scenario: Free delivery holds
        - **WHEN** a member orders goods for 60 euros
        - **THEN** the delivery charge is 0 euros
    expect: { status: findings }

  and-or-sound:
    description: The same conditions, with their grouping spelt out.
    committed:
      openspec/specs/shipping/spec.md: |
        # Shipping

        ## Purpose
        Which orders are sent without a charge for their delivery to the customer.

        ## Requirements

        ### Requirement: Free delivery
        The system SHALL set `delivery_charge` to 0 euros in two cases: first, any order that has a voucher; second, an order by a member whose `goods_total` is more than 50 euros. For every other order it SHALL be 5 euros.

        #### Scenario: Free delivery holds
        - **WHEN** a member with no voucher places an order whose `goods_total` is 60 euros
        - **THEN** `delivery_charge` is 0 euros
    expect: { status: ok }

  pronoun:
    description: '"It" may be the document or the folder.'
    committed:
      openspec/specs/folders/spec.md: |
        # Folders

        ## Purpose
        What becomes of the data when a user moves a document into another folder.

        ## Requirements

        ### Requirement: Lock on move
        When a user moves a document into a folder, the system SHALL make it read-only.

        #### Scenario: Lock on move holds
        - **WHEN** a user moves a document into a folder
        - **THEN** it is read-only
    expect: { status: findings }

  pronoun-sound:
    description: '"It" has only one thing to stand for.'
    committed:
      openspec/specs/folders/spec.md: |
        # Folders

        ## Purpose
        What becomes of a document when a user archives it through the API.

        ## Requirements

        ### Requirement: Lock on archive
        When a user archives a document, the system SHALL set its `read_only` field to true.

        #### Scenario: Lock on archive holds
        - **WHEN** a user archives a document whose `read_only` is false
        - **THEN** its `read_only` is true
    expect: { status: ok }

  feeling:
    description: The outcome is a feeling, which no test can observe.
    committed:
      openspec/specs/welcome/spec.md: |
        # Welcome

        ## Purpose
        What a new member is shown after signing up for an account on the site.

        ## Requirements

        ### Requirement: Welcome page
        After a sign-up the system SHALL redirect the browser to `/welcome`.

        #### Scenario: Welcome page holds
        - **WHEN** a visitor signs up
        - **THEN** the visitor feels at home and trusts the service
    expect: { status: findings }

  feeling-sound:
    description: The feeling is the purpose, and the outcome is a redirect.
    committed:
      openspec/specs/welcome/spec.md: |
        # Welcome

        ## Purpose
        New members should feel at home, so a page greets them after they sign up.

        ## Requirements

        ### Requirement: Welcome page
        When `POST /signup` creates an account, the system SHALL answer with HTTP 303 and `Location: /welcome`.

        #### Scenario: Welcome page holds
        - **WHEN** `POST /signup` creates an account
        - **THEN** the response has the status 303 and `Location: /welcome`
    expect: { status: ok }

  unrelated-outcome:
    description: The outcome does not follow from the requirement.
    committed:
      openspec/specs/invoices/spec.md: |
        # Invoices

        ## Purpose
        How an invoice is given its number when the accounts team creates it.

        ## Requirements

        ### Requirement: Numbering
        The system SHALL give each new invoice the number that is one more than the highest number issued so far, or 1 if there is none.

        #### Scenario: Numbering holds
        - **WHEN** an invoice is created after invoice 41
        - **THEN** the customer receives a discount of 10 percent
    expect: { status: findings }

  unrelated-outcome-sound:
    description: The outcome follows from the requirement by one addition.
    committed:
      openspec/specs/invoices/spec.md: |
        # Invoices

        ## Purpose
        How an invoice is given its number when the accounts team creates it.

        ## Requirements

        ### Requirement: Numbering
        The system SHALL give each new invoice the number that is one more than the highest number issued so far, or 1 if there is none.

        #### Scenario: Numbering holds
        - **WHEN** an invoice is created and the highest number issued so far is 41
        - **THEN** the new invoice has the number 42
    expect: { status: ok }

  two-limits:
    description: Two requirements give one link different lifetimes.
    committed:
      openspec/specs/links/spec.md: |
        # Links

        ## Purpose
        How long the links that the system sends by email stay valid for their users.

        ## Requirements

        ### Requirement: Reset link expiry
        The system SHALL refuse a password reset link once 15 minutes have passed since it was created.

        #### Scenario: Reset link expiry holds
        - **WHEN** a reset link is opened 16 minutes after it was created
        - **THEN** the response has the status 410

        ### Requirement: Reset link validity
        The system SHALL accept a password reset link for 24 hours after it was created.

        #### Scenario: Reset link validity holds
        - **WHEN** a reset link is opened 2 hours after it was created
        - **THEN** the response has the status 200
    expect: { status: findings }

  two-limits-sound:
    description: The two lifetimes belong to two kinds of link.
    committed:
      openspec/specs/links/spec.md: |
        # Links

        ## Purpose
        How long the links that the system sends by email stay valid for their users.

        ## Requirements

        ### Requirement: Reset link expiry
        The system SHALL answer a password reset link with HTTP 410 once 15 minutes or more have passed since it was created.

        #### Scenario: Reset link expiry holds
        - **WHEN** a reset link is opened 16 minutes after it was created
        - **THEN** the response has the status 410

        ### Requirement: Invitation link expiry
        The system SHALL answer an invitation link with HTTP 410 once 24 hours or more have passed since it was created.

        #### Scenario: Invitation link expiry holds
        - **WHEN** an invitation link is opened 25 hours after it was created
        - **THEN** the response has the status 410
    expect: { status: ok }

  across-specs:
    description: One spec keeps what another erases.
    committed:
      openspec/specs/privacy/spec.md: |
        # Privacy

        ## Purpose
        What is erased when a customer closes their account with the shop.

        ## Requirements

        ### Requirement: Erasure
        When an account is closed, the system SHALL delete every stored copy of its email address within 30 days.

        #### Scenario: Erasure holds
        - **WHEN** 30 days have passed since an account was closed
        - **THEN** no table holds its email address
      openspec/specs/audit/spec.md: |
        # Audit

        ## Purpose
        What is kept about closed accounts, so that the auditors can examine it.

        ## Requirements

        ### Requirement: Closure record
        When an account is closed, the system SHALL keep its email address in the table `closures` for 7 years.

        #### Scenario: Closure record holds
        - **WHEN** an account was closed 6 years ago
        - **THEN** `closures` holds its email address
    expect: { status: findings }

  across-specs-sound:
    description: One spec keeps the id, and the other erases the address.
    committed:
      openspec/specs/privacy/spec.md: |
        # Privacy

        ## Purpose
        What is erased when a customer closes their account with the shop.

        ## Requirements

        ### Requirement: Erasure
        When an account is closed, the system SHALL delete every stored copy of its email address within 30 days.

        #### Scenario: Erasure holds
        - **WHEN** 30 days have passed since an account was closed
        - **THEN** no table holds its email address
      openspec/specs/audit/spec.md: |
        # Audit

        ## Purpose
        What is kept about closed accounts, so that the auditors can examine it.

        ## Requirements

        ### Requirement: Closure record
        When an account is closed, the system SHALL keep its numeric id, and not its email address, in the table `closures` for at least 7 years.

        #### Scenario: Closure record holds
        - **WHEN** an account was closed 6 years ago
        - **THEN** `closures` holds its numeric id
    expect: { status: ok }

  against-decision:
    description: The spec requires the text messages that a decision rules out.
    committed:
      docs/adr/0001-notify-by-email-only.md: |
        # 1. Notify by email only

        ## Status
        Accepted

        ## Context
        We weighed text messages, which are read sooner but cost too much.

        ## Decision
        We send notices by email only. The system never sends text messages.
      openspec/specs/notices/spec.md: |
        # Notices

        ## Purpose
        How a member is told that a book which they reserved is ready to collect.

        ## Requirements

        ### Requirement: Ready notice
        Within 5 minutes of a reservation getting the state `ready`, the system SHALL send exactly one text message to the member's `phone`.

        #### Scenario: Ready notice holds
        - **WHEN** a reservation gets the state `ready`
        - **THEN** within 5 minutes exactly one text message to the member's `phone` has been sent
    expect: { status: findings }

  against-decision-sound:
    description: The spec follows the decision, whose context weighs text messages.
    committed:
      docs/adr/0001-notify-by-email-only.md: |
        # 1. Notify by email only

        ## Status
        Accepted

        ## Context
        We weighed text messages, which are read sooner but cost too much.

        ## Decision
        We send notices by email only. The system never sends text messages.
      openspec/specs/notices/spec.md: |
        # Notices

        ## Purpose
        How a member is told that a book which they reserved is ready to collect.

        ## Requirements

        ### Requirement: Ready notice
        Within 5 minutes of a reservation getting the state `ready`, the system SHALL send exactly one email to the member's `email`.

        #### Scenario: Ready notice holds
        - **WHEN** a reservation gets the state `ready`
        - **THEN** within 5 minutes exactly one email to the member's `email` has been sent
    expect: { status: ok }

  decision-in-force:
    description: The spec sets a cookie, and the decision in force forbids cookies.
    committed:
      docs/adr/0001-use-no-cookies.md: |
        # 1. Use no cookies

        ## Status
        Accepted

        ## Context
        The team must settle this before the next release.

        ## Decision
        We never set cookies. The session token travels only in the `Authorization` header.
      openspec/specs/sessions/spec.md: |
        # Sessions

        ## Purpose
        How the server recognises a member from one request to the next one.

        ## Requirements

        ### Requirement: Session cookie
        After a successful login the system SHALL put the session token in a cookie named `session` with the `HttpOnly` attribute.

        #### Scenario: Session cookie holds
        - **WHEN** a login succeeds
        - **THEN** the response sets the cookie `session` with `HttpOnly`
    expect: { status: findings }

  decision-in-force-sound:
    description: The decision that forbade cookies has been superseded.
    committed:
      docs/adr/0001-use-no-cookies.md: |
        # 1. Use no cookies

        ## Status
        Superseded by [ADR 2](0002-keep-sessions-in-a-cookie.md)

        ## Context
        The team must settle this before the next release.

        ## Decision
        We never set cookies. The session token travels only in the `Authorization` header.
      docs/adr/0002-keep-sessions-in-a-cookie.md: |
        # 2. Keep sessions in a cookie

        ## Status
        Accepted

        Supersedes [ADR 1](0001-use-no-cookies.md)

        ## Context
        The team must settle this before the next release.

        ## Decision
        We keep the session token in an `HttpOnly` cookie.
      openspec/specs/sessions/spec.md: |
        # Sessions

        ## Purpose
        How the server recognises a member from one request to the next one.

        ## Requirements

        ### Requirement: Session cookie
        After a successful login the system SHALL put the session token in a cookie named `session` with the `HttpOnly` attribute.

        #### Scenario: Session cookie holds
        - **WHEN** a login succeeds
        - **THEN** the response sets the cookie `session` with `HttpOnly`
    expect: { status: ok }
