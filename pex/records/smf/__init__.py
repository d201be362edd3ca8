"""What all SMF records share: their framing and their clock."""
