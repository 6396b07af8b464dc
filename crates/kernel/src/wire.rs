//! Where jupyter-zmq-client departs from the messaging specification.

use anyhow::Result;
use jupyter_protocol::JupyterMessage;
use jupyter_zmq_client::{KernelHeartbeatConnection, KernelShellConnection, RawMessage};
use serde_json::{Value, json};
use zeromq::{SocketRecv, SocketSend};

/// The next message, if its signature is right. The library would refuse one that leaves out a field with a default.
pub(crate) async fn read(connection: &mut KernelShellConnection) -> Result<JupyterMessage> {
    let raw = RawMessage::from_multipart(connection.socket.recv().await?, &connection.mac)?;
    let (header, given): (Value, serde_json::Map<_, _>) =
        (serde_json::from_slice(&raw.jparts[0])?, serde_json::from_slice(&raw.jparts[3])?);
    let mut content = match header["msg_type"].as_str() {
        Some("execute_request") => json!({ "silent": false, "store_history": true }),
        Some("history_request") => {
            json!({ "output": false, "raw": true, "unique": false, "n": 0, "start": 0, "stop": i32::MAX, "pattern": "*" })
        }
        Some("shutdown_request") => json!({ "restart": false }),
        _ => json!({}),
    };
    given.into_iter().filter(|(_, value)| !value.is_null()).for_each(|(key, value)| content[key] = value);
    let message = JupyterMessage::from_value(
        json!({ "header": header, "parent_header": null, "metadata": {}, "content": content }),
    )?;
    Ok(message.with_zmq_identities(raw.zmq_identities))
}

/// The library answers "pong", and the specification asks for the same bytes back.
pub(crate) async fn echo(mut heartbeat: KernelHeartbeatConnection) {
    loop {
        if let Ok(ping) = heartbeat.socket.recv().await {
            let _ = heartbeat.socket.send(ping).await;
        }
    }
}

/// The library writes nanoseconds, and jupyter_client reads a date only to the microsecond.
pub(crate) fn with_readable_date(mut message: JupyterMessage) -> JupyterMessage {
    message.header.date -=
        std::time::Duration::from_nanos((message.header.date.timestamp_subsec_nanos() % 1000).into());
    message
}
