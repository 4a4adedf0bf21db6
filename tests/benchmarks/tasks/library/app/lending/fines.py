def fine(days_late):
    """The fine, in cents."""
    return days_late * 20
