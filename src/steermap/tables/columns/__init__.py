"""What each column holds, and its role: feature, label, target or id."""
