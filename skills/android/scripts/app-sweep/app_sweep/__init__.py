"""Android's part of a walk through an app. The rest is in test-pilot/lib/walks."""
