"""The one link between the host and a sandbox: many streams over the container's stdio.

Both ends run this code, so it uses the standard library alone. It guarantees, whatever the peer
sends, that memory stays below `MAX_STREAMS * WINDOW` each way, that a stream nobody reads stalls no
other, and that a peer which breaks the format loses the whole channel.
"""

from prelude.channel.duplex import Duplex, Socket, splice
from prelude.channel.frames import FrameKind, Message, ProtocolError
from prelude.channel.mux import Channel, Handler, Stream

__all__ = [
    "Channel",
    "Duplex",
    "FrameKind",
    "Handler",
    "Message",
    "ProtocolError",
    "Socket",
    "Stream",
    "splice",
]
