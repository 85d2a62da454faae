//! Ports for servers that cannot report one of their own choosing.

use std::{
    fmt,
    net::{Ipv4Addr, SocketAddr, TcpStream, UdpSocket},
    sync::atomic::{AtomicU16, Ordering},
};

use anyhow::Context;

/// Below the ports that Linux and macOS hand out by themselves, so no `bind` to port 0 and no connection takes one.
const FIRST: u16 = 20_000;
const COUNT: u16 = 12_000;

/// A TCP port on loopback that no other cluster on this machine is given while this lives.
pub struct Port {
    address: SocketAddr,
    /// The UDP port of the same number is the lock, which leaves the TCP port free for the server.
    _lock: UdpSocket,
}

impl Port {
    /// Reserves one.
    pub fn reserve() -> anyhow::Result<Self> {
        static NEXT: AtomicU16 = AtomicU16::new(0);
        let attempt = |_| {
            let address = SocketAddr::from((Ipv4Addr::LOCALHOST, FIRST + NEXT.fetch_add(1, Ordering::Relaxed) % COUNT));
            let lock = UdpSocket::bind(address).ok()?;
            // A probe that listened could be inherited by a child that another thread is starting, and hold the port.
            TcpStream::connect(address).is_err().then_some(Self { address, _lock: lock })
        };
        (0..COUNT).find_map(attempt).context("no port is free")
    }

    /// Its address.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.fmt(f)
    }
}
