//! QUIC, WebTransport and ENet.
