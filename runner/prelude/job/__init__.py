"""One run, replay or command, and all that its sandboxes are given.

Guarantees: every sandbox is started by `Job.sandbox` from a frozen `SandboxSpec`, and is held to the
policy's isolation. Every gate is made by `Job.gate`, and no request passes that cannot be logged. A
sandbox's environment holds placeholders, never a credential's value. Only a person gives an approval.
"""
