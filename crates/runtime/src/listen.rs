//! Listens for connections.

use std::{
    io,
    net::{Ipv6Addr, SocketAddr},
    time::Duration,
};

use socket2::SockRef;
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    time,
};

/// As in Go, `0.0.0.0` and `[::]` both mean every interface, over IPv4 and IPv6 alike.
pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = match TcpSocket::new_v6() {
        Ok(socket) if address.ip().is_unspecified() => {
            SockRef::from(&socket).set_only_v6(false)?;
            return bind(socket, (Ipv6Addr::UNSPECIFIED, address.port()).into());
        }
        socket if address.is_ipv6() => socket?,
        _ => TcpSocket::new_v4()?,
    };
    bind(socket, address)
}

fn bind(socket: TcpSocket, address: SocketAddr) -> io::Result<TcpListener> {
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(1024)
}

/// The next connection. A failure, such as a lack of file descriptors, is logged and waited out.
pub async fn accept(listener: &TcpListener) -> TcpStream {
    loop {
        match listener.accept().await.and_then(|(stream, _)| stream.set_nodelay(true).map(|()| stream)) {
            Ok(stream) => return stream,
            Err(error) => tracing::warn!(%error, "cannot accept a connection"),
        }
        time::sleep(Duration::from_millis(100)).await;
    }
}
