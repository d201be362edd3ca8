"""What all SMF records share: their header, framing and clock."""
