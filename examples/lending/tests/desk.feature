Feature: The lending desk

  Scenario: Tool is on the shelf
    When Member 1 checks out the drill on 3 March
    Then the drill is due on 10 March

  Scenario: Member has an overdue loan
    Given Member 1 has had the ladder for 9 days
    When Member 1 checks out the drill
    Then the checkout is refused because of the ladder

  Scenario: Fourth tool is refused
    Given Member 1 has 3 open loans
    When Member 1 checks out the drill
    Then the checkout is refused

  Scenario: Second member joins the queue
    Given Member 2 is waiting for the drill
    When Member 3 places a hold on the drill
    Then Member 3 is second in its queue

  Scenario: Hold is not collected
    Given the drill has been kept for Member 2 for 2 opening days
    Then the drill is kept for Member 3

  Scenario: Loan is due tomorrow
    Given the drill is due tomorrow
    Then Member 1 gets 1 email about the drill

  Scenario: Held tool is returned
    Given Member 2 is waiting for the drill
    When the drill is returned
    Then Member 2 is notified
