"""Making a failing test pass with a small model: many short attempts, each judged by the test before anyone sees it."""
