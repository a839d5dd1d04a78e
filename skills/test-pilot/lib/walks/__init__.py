"""Walks through an app's screens on the run's device. A tool adds its platform's driver and screens.

driver      Takes steps and watches for a crash. Repro scripts carry it.
explorer    Maps the screens, and makes each one's moves.
defects     Turns a crash into a finding with the fewest steps; shortening cuts them down.
sweep       Shares out the time, and says what was covered.
selfcheck   Runs a tool on the simulator, which stands in for `device`.
"""
