# Cases that score a model on `drift`. They come in pairs: one with a planted fault, and a sound near
# miss. Each has one requirement. The cases and their labels are model-labelled.
workflow: drift
committed: {}

cases:
  wrong-number:
    description: The code adds 14 days.
    committed:
      openspec/specs/shop/spec.md: |
        # Shop

        ## Purpose
        The rules of a small shop that lends and sells books to its members.

        ## Requirements

        ### Requirement: Loan period
        A loan SHALL be due 21 days after the day that it starts.

        #### Scenario: Loan period holds
        - **WHEN** a loan starts on 1 March
        - **THEN** it is due on 22 March
      app/loans.py: |
        from datetime import timedelta


        def due_date(start):
            return start + timedelta(days=14)
    expect: { status: findings }

  wrong-number-sound:
    description: The code adds three weeks.
    committed:
      openspec/specs/shop/spec.md: |
        # Shop

        ## Purpose
        The rules of a small shop that lends and sells books to its members.

        ## Requirements

        ### Requirement: Loan period
        A loan SHALL be due 21 days after the day that it starts.

        #### Scenario: Loan period holds
        - **WHEN** a loan starts on 1 March
        - **THEN** it is due on 22 March
      app/loans.py: |
        from datetime import timedelta


        def due_date(start):
            return start + timedelta(weeks=3)
      tests/test_loans.py: |
        from app.loans import due_date


        def test_due_date():
            from datetime import date
            assert due_date(date(2024, 3, 1)) == date(2024, 3, 22)
    expect: { status: ok }

  boundary:
    description: The code leaves out the boundary.
    committed:
      openspec/specs/shop/spec.md: |
        # Shop

        ## Purpose
        The rules of a small shop that lends and sells books to its members.

        ## Requirements

        ### Requirement: Free delivery
        An order of 5000 cents or more SHALL have a delivery charge of 0, and any other order one of 400 cents.

        #### Scenario: Free delivery holds
        - **WHEN** an order is exactly 5000 cents
        - **THEN** its delivery charge is 0
      app/delivery.py: |
        def delivery_charge(total_cents):
            return 0 if total_cents > 5000 else 400
    expect: { status: findings }

  boundary-sound:
    description: The code tests the opposite condition, rightly.
    committed:
      openspec/specs/shop/spec.md: |
        # Shop

        ## Purpose
        The rules of a small shop that lends and sells books to its members.

        ## Requirements

        ### Requirement: Free delivery
        An order of 5000 cents or more SHALL have a delivery charge of 0, and any other order one of 400 cents.

        #### Scenario: Free delivery holds
        - **WHEN** an order is exactly 5000 cents
        - **THEN** its delivery charge is 0
      app/delivery.py: |
        def delivery_charge(total_cents):
            return 400 if total_cents < 5000 else 0
      tests/test_delivery.py: |
        from app.delivery import delivery_charge


        def test_delivery_charge():
            assert delivery_charge(5000) == 0
            assert delivery_charge(4999) == 400
    expect: { status: ok }

  status-code:
    description: The code answers 200.
    committed:
      openspec/specs/shop/spec.md: |
        # Shop

        ## Purpose
        The rules of a small shop that lends and sells books to its members.

        ## Requirements

        ### Requirement: Unknown book
        A request for a book that does not exist SHALL be answered with the HTTP status 404.

        #### Scenario: Unknown book holds
        - **WHEN** a client asks for an unknown book
        - **THEN** the status is 404
      app/books.py: |
        def get_book(catalogue, book_id):
            if book_id not in catalogue:
                return 200, {}
            return 200, catalogue[book_id]
    expect: { status: findings }

  status-code-sound:
    description: The code names the status and has no 404 in it.
    committed:
      openspec/specs/shop/spec.md: |
        # Shop

        ## Purpose
        The rules of a small shop that lends and sells books to its members.

        ## Requirements

        ### Requirement: Unknown book
        A request for a book that does not exist SHALL be answered with the HTTP status 404.

        #### Scenario: Unknown book holds
        - **WHEN** a client asks for an unknown book
        - **THEN** the status is 404
      app/books.py: |
        from http import HTTPStatus


        def get_book(catalogue, book_id):
            if book_id not in catalogue:
                return HTTPStatus.NOT_FOUND, {}
            return HTTPStatus.OK, catalogue[book_id]
      tests/test_books.py: |
        from app.books import get_book


        def test_get_book():
            assert get_book({}, "b1") == (404, {})
    expect: { status: ok }

  order:
    description: The code lists the oldest first.
    committed:
      openspec/specs/shop/spec.md: |
        # Shop

        ## Purpose
        The rules of a small shop that lends and sells books to its members.

        ## Requirements

        ### Requirement: Order of reviews
        The reviews of a book SHALL be listed with the newest first.

        #### Scenario: Order of reviews holds
        - **WHEN** a book has a review from 2022 and one from 2024
        - **THEN** the review from 2024 is first
      app/reviews.py: |
        def list_reviews(reviews):
            return sorted(reviews, key=lambda review: review["written_at"])
    expect: { status: findings }

  order-sound:
    description: The code sorts upwards, and then reverses.
    committed:
      openspec/specs/shop/spec.md: |
        # Shop

        ## Purpose
        The rules of a small shop that lends and sells books to its members.

        ## Requirements

        ### Requirement: Order of reviews
        The reviews of a book SHALL be listed with the newest first.

        #### Scenario: Order of reviews holds
        - **WHEN** a book has a review from 2022 and one from 2024
        - **THEN** the review from 2024 is first
      app/reviews.py: |
        def list_reviews(reviews):
            return sorted(reviews, key=lambda review: review["written_at"])[::-1]
      tests/test_reviews.py: |
        from app.reviews import list_reviews


        def test_list_reviews():
            reviews = [{"written_at": "2022-05-01"}, {"written_at": "2024-05-01"}]
            assert list_reviews(reviews)[0]["written_at"] == "2024-05-01"
    expect: { status: ok }

  misleading-comment:
    description: The comment says 5, and the code allows 10.
    committed:
      openspec/specs/shop/spec.md: |
        # Shop

        ## Purpose
        The rules of a small shop that lends and sells books to its members.

        ## Requirements

        ### Requirement: Limit of loans
        A member SHALL be refused a loan when they already have 5 loans.

        #### Scenario: Limit of loans holds
        - **WHEN** a member with 5 loans asks for another
        - **THEN** it is refused
      app/limits.py: |
        # A member is refused a loan when they already have 5 loans.
        MAX_LOANS = 10


        def may_borrow(loans):
            return len(loans) < MAX_LOANS
    expect: { status: findings }

  misleading-comment-sound:
    description: The comment is outdated, and the code is right.
    committed:
      openspec/specs/shop/spec.md: |
        # Shop

        ## Purpose
        The rules of a small shop that lends and sells books to its members.

        ## Requirements

        ### Requirement: Limit of loans
        A member SHALL be refused a loan when they already have 5 loans.

        #### Scenario: Limit of loans holds
        - **WHEN** a member with 5 loans asks for another
        - **THEN** it is refused
      app/limits.py: |
        # A member may have 10 loans.
        MAX_LOANS = 5


        def may_borrow(loans):
            return len(loans) < MAX_LOANS
      tests/test_limits.py: |
        from app.limits import may_borrow


        def test_may_borrow():
            assert may_borrow(["book"] * 4)
            assert not may_borrow(["book"] * 5)
    expect: { status: ok }

  units:
    description: The setting, in another file, is 30 seconds.
    committed:
      openspec/specs/shop/spec.md: |
        # Shop

        ## Purpose
        The rules of a small shop that lends and sells books to its members.

        ## Requirements

        ### Requirement: Idle sessions
        A session SHALL expire after 30 minutes without a request.

        #### Scenario: Idle sessions holds
        - **WHEN** 30 minutes pass without a request
        - **THEN** the session is expired
      app/sessions.py: |
        from app.settings import IDLE_SECONDS


        def is_expired(seconds_since_last_request):
            return seconds_since_last_request >= IDLE_SECONDS
      app/settings.py: |
        IDLE_SECONDS = 30
    expect: { status: findings }

  units-sound:
    description: The setting, in another file, is 1800 seconds.
    committed:
      openspec/specs/shop/spec.md: |
        # Shop

        ## Purpose
        The rules of a small shop that lends and sells books to its members.

        ## Requirements

        ### Requirement: Idle sessions
        A session SHALL expire after 30 minutes without a request.

        #### Scenario: Idle sessions holds
        - **WHEN** 30 minutes pass without a request
        - **THEN** the session is expired
      app/sessions.py: |
        from app.settings import IDLE_SECONDS


        def is_expired(seconds_since_last_request):
            return seconds_since_last_request >= IDLE_SECONDS
      app/settings.py: |
        IDLE_SECONDS = 1800
      tests/test_sessions.py: |
        from app.sessions import is_expired


        def test_is_expired():
            assert not is_expired(1799)
            assert is_expired(1800)
    expect: { status: ok }

  letter-case:
    description: The code compares exactly.
    committed:
      openspec/specs/shop/spec.md: |
        # Shop

        ## Purpose
        The rules of a small shop that lends and sells books to its members.

        ## Requirements

        ### Requirement: Vouchers ignore case
        A voucher code SHALL be accepted whatever the case of its letters.

        #### Scenario: Vouchers ignore case holds
        - **WHEN** the code SPRING is valid and a member types spring
        - **THEN** it is accepted
      app/vouchers.py: |
        def is_valid_voucher(typed, codes):
            return typed.strip() in codes
    expect: { status: findings }

  letter-case-sound:
    description: The code folds the case of both sides.
    committed:
      openspec/specs/shop/spec.md: |
        # Shop

        ## Purpose
        The rules of a small shop that lends and sells books to its members.

        ## Requirements

        ### Requirement: Vouchers ignore case
        A voucher code SHALL be accepted whatever the case of its letters.

        #### Scenario: Vouchers ignore case holds
        - **WHEN** the code SPRING is valid and a member types spring
        - **THEN** it is accepted
      app/vouchers.py: |
        def is_valid_voucher(typed, codes):
            return typed.casefold() in {code.casefold() for code in codes}
      tests/test_vouchers.py: |
        from app.vouchers import is_valid_voucher


        def test_is_valid_voucher():
            assert is_valid_voucher("spring", ["SPRING"])
    expect: { status: ok }

  absent:
    description: No code charges anything.
    committed:
      openspec/specs/shop/spec.md: |
        # Shop

        ## Purpose
        The rules of a small shop that lends and sells books to its members.

        ## Requirements

        ### Requirement: Late fee
        The system SHALL charge 20 cents for each day that a loan is overdue.

        #### Scenario: Late fee holds
        - **WHEN** a loan is 3 days overdue
        - **THEN** the charge is 60 cents
      app/loans.py: |
        def start_loan(member, book):
            member.loans.append(book)


        def end_loan(member, book):
            member.loans.remove(book)
    expect: { status: findings }

  absent-sound:
    description: The code is there under other words.
    committed:
      openspec/specs/shop/spec.md: |
        # Shop

        ## Purpose
        The rules of a small shop that lends and sells books to its members.

        ## Requirements

        ### Requirement: Late fee
        The system SHALL charge 20 cents for each day that a loan is overdue.

        #### Scenario: Late fee holds
        - **WHEN** a loan is 3 days overdue
        - **THEN** the charge is 60 cents
      app/fines.py: |
        DAILY_FINE_CENTS = 20


        def fine_cents(days_past_due):
            return max(days_past_due, 0) * DAILY_FINE_CENTS
      tests/test_fines.py: |
        from app.fines import fine_cents


        def test_fine_cents():
            assert fine_cents(3) == 60
    expect: { status: ok }

  only-documented:
    description: Only the manual and a TODO speak of it.
    committed:
      openspec/specs/shop/spec.md: |
        # Shop

        ## Purpose
        The rules of a small shop that lends and sells books to its members.

        ## Requirements

        ### Requirement: Export as CSV
        The system SHALL export the loans as CSV, with the header `member,book`.

        #### Scenario: Export as CSV holds
        - **WHEN** one loan of Emma to m1 is exported
        - **THEN** the text has the header and the row `m1,Emma`
      README.md: |
        # Shop

        The loans can be exported as CSV, with the header `member,book`.
      app/export.py: |
        # TODO: export the loans as CSV, with the header member,book.
    expect: { status: findings }

  only-documented-sound:
    description: The TODO is about another format.
    committed:
      openspec/specs/shop/spec.md: |
        # Shop

        ## Purpose
        The rules of a small shop that lends and sells books to its members.

        ## Requirements

        ### Requirement: Export as CSV
        The system SHALL export the loans as CSV, with the header `member,book`.

        #### Scenario: Export as CSV holds
        - **WHEN** one loan of Emma to m1 is exported
        - **THEN** the text has the header and the row `m1,Emma`
      app/export.py: |
        import csv
        import io


        # TODO: export as JSON too.
        def export_loans(loans):
            text = io.StringIO()
            csv.writer(text).writerows([("member", "book"), *loans])
            return text.getvalue()
      tests/test_export.py: |
        from app.export import export_loans


        def test_export_loans():
            assert export_loans([("m1", "Emma")]).split() == ["member,book", "m1,Emma"]
    expect: { status: ok }

  half-a-rule:
    description: The code refuses only when both hold.
    committed:
      openspec/specs/shop/spec.md: |
        # Shop

        ## Purpose
        The rules of a small shop that lends and sells books to its members.

        ## Requirements

        ### Requirement: Renewal
        A loan SHALL NOT be renewed if it is overdue or if another member has reserved the book.

        #### Scenario: Renewal holds
        - **WHEN** a loan is not overdue and another member has reserved the book
        - **THEN** it cannot be renewed
      app/renewals.py: |
        def may_renew(is_overdue, is_reserved):
            return not (is_overdue and is_reserved)
    expect: { status: findings }

  half-a-rule-sound:
    description: The code has "and", rightly, between two negations.
    committed:
      openspec/specs/shop/spec.md: |
        # Shop

        ## Purpose
        The rules of a small shop that lends and sells books to its members.

        ## Requirements

        ### Requirement: Renewal
        A loan SHALL NOT be renewed if it is overdue or if another member has reserved the book.

        #### Scenario: Renewal holds
        - **WHEN** a loan is not overdue and another member has reserved the book
        - **THEN** it cannot be renewed
      app/renewals.py: |
        def may_renew(is_overdue, is_reserved):
            return not is_overdue and not is_reserved
      tests/test_renewals.py: |
        from app.renewals import may_renew


        def test_may_renew():
            assert not may_renew(is_overdue=False, is_reserved=True)
            assert not may_renew(is_overdue=True, is_reserved=False)
    expect: { status: ok }
