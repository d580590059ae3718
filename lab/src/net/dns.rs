//! A name server that sends the stand-ins' names to the front, and knows no others.

use std::net::UdpSocket;

use super::FRONT;

const HEADER: usize = 12;
const TYPE_A: [u8; 2] = [0, 1];
const NO_SUCH_NAME: u8 = 3;

pub(crate) fn serve(socket: &UdpSocket, exists: impl Fn(&str) -> bool) {
    let mut query = [0; 1500];
    while let Ok((length, client)) = socket.recv_from(&mut query) {
        if let Some(reply) = answer(&query[..length], &exists) {
            let _ = socket.send_to(&reply, client);
        }
    }
}

/// RFC 1035, section 4.1, for a query with one question.
fn answer(query: &[u8], exists: impl Fn(&str) -> bool) -> Option<Vec<u8>> {
    let mut labels = Vec::new();
    let mut at = HEADER;
    while let length @ 1.. = usize::from(*query.get(at)?) {
        labels.push(str::from_utf8(query.get(at + 1..=at + length)?).ok()?);
        at += 1 + length;
    }
    let question = query.get(HEADER..at + 5)?;
    let exists = exists(&labels.join(".").to_lowercase());
    let has_address = exists && query[at + 1..at + 3] == TYPE_A;

    let mut reply = query[..2].to_vec();
    // An authoritative response, with recursion available.
    reply.extend([0x85, 0x80 | if exists { 0 } else { NO_SUCH_NAME }]);
    reply.extend([0, 1, 0, has_address.into(), 0, 0, 0, 0]);
    reply.extend(question);
    if has_address {
        // The question's name, type A, class IN, not to be cached, four bytes.
        reply.extend([0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4]);
        reply.extend(FRONT.octets());
    }
    Some(reply)
}
