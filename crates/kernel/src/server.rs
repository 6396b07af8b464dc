//! The sockets, and the queue of cells.

use std::collections::VecDeque;
use std::sync::PoisonError;
use std::time::Duration;

use anyhow::{Context, Result};
use fitbook_session::{Failure, Interrupter, Output, Session, platform};
use jupyter_protocol::{ConnectionInfo, ExecuteRequest, JupyterMessage, JupyterMessageContent, UnknownMessage};
use jupyter_zmq_client as zmq;
use serde_json::{Value, json};
use tokio::time::{interval, timeout};

use crate::replies::Replies;
use crate::runner::{Runner, Update};
use crate::wire;

struct Running {
    message: JupyterMessage,
    request: ExecuteRequest,
    shows_progress: bool,
}

struct Server {
    session_id: String,
    shell: zmq::KernelShellConnection,
    control: zmq::KernelControlConnection,
    iopub: zmq::KernelIoPubXPubConnection,
    replies: Replies,
    runner: Runner,
    interrupter: Option<Interrupter>,
    queue: VecDeque<(JupyterMessage, ExecuteRequest)>,
    running: Option<Running>,
}

#[derive(Clone, Copy, PartialEq)]
enum Channel {
    Shell,
    Control,
}

pub(crate) async fn serve(connection: &ConnectionInfo, session: Result<Session>) -> Result<()> {
    let session_id = JupyterMessage::new(UnknownMessage::default(), None).header.session;
    let version = session
        .as_ref()
        .ok()
        .and_then(|session| session.compiler_version().split(' ').nth(1))
        .unwrap_or_default()
        .to_owned();
    let heartbeat = zmq::create_kernel_heartbeat_connection(connection).await?;
    let _stdin = zmq::create_kernel_stdin_connection(connection, &session_id).await?;
    let mut server = Server {
        iopub: zmq::create_kernel_iopub_xpub_connection(connection, &session_id).await?,
        control: zmq::create_kernel_control_connection(connection, &session_id).await?,
        shell: zmq::create_kernel_shell_connection(connection, &session_id).await?,
        session_id,
        replies: Replies {
            helper: session.as_ref().ok().map(Session::helper),
            rust_version: version,
            history: Vec::new(),
        },
        interrupter: session.as_ref().ok().map(Session::interrupter),
        runner: Runner::start(session)?,
        queue: VecDeque::new(),
        running: None,
    };
    tokio::spawn(wire::echo(heartbeat));
    // What is published before a client has subscribed is lost, and the client would wait and ask again.
    let _ = timeout(Duration::from_millis(300), server.iopub.recv_subscription()).await;
    // Jupyter sets this for a kernel that should not outlive it.
    let parent = platform::parent_id().filter(|_| std::env::var_os("JPY_PARENT_PID").is_some());
    let mut watch = interval(Duration::from_millis(500));
    loop {
        // A message that does not verify or parse is an error here, and is ignored.
        let (channel, message) = tokio::select! {
            biased;
            message = wire::read(&mut server.control) => (Channel::Control, message),
            _ = server.iopub.recv_subscription() => continue,
            message = wire::read(&mut server.shell) => (Channel::Shell, message),
            update = server.runner.updates.recv() => {
                server.update(update.context("the thread that runs cells has stopped")?).await?;
                continue;
            }
            _ = watch.tick() => if parent.is_some() && parent != platform::parent_id() { return Ok(()) } else { continue },
        };
        let Ok(message) = message else { continue };
        let is_last = matches!(message.content, JupyterMessageContent::ShutdownRequest(_));
        server.handle(channel, message).await;
        if is_last {
            // Sending only queues the reply, and the sockets cannot say when it has gone.
            tokio::time::sleep(Duration::from_millis(50)).await;
            return Ok(());
        }
        server.start_next().await?;
    }
}

impl Server {
    fn message(&self, parent: &JupyterMessage, kind: &str, content: Value) -> JupyterMessage {
        wire::with_readable_date(
            JupyterMessage::new(UnknownMessage { msg_type: kind.to_owned(), content }, Some(parent))
                .with_session(&self.session_id),
        )
    }

    /// A client that has gone away is no reason to stop, so errors in sending are ignored.
    async fn publish(&mut self, parent: &JupyterMessage, kind: &str, content: Value) {
        let _ = self
            .iopub
            .send(self.message(parent, kind, content).with_zmq_identities(vec![kind.to_owned().into()]))
            .await;
    }

    async fn set_status(&mut self, parent: &JupyterMessage, state: &str) {
        self.publish(parent, "status", json!({ "execution_state": state })).await;
    }

    async fn reply(&mut self, channel: Channel, request: &JupyterMessage, content: Value) {
        let reply = self.message(request, &request.header.msg_type.replace("_request", "_reply"), content);
        let _ = if channel == Channel::Shell { &mut self.shell } else { &mut self.control }.send(reply).await;
    }

    async fn handle(&mut self, channel: Channel, message: JupyterMessage) {
        if let JupyterMessageContent::ExecuteRequest(request) = &message.content {
            self.queue.push_back((message.clone(), request.clone()));
            return self.share_queue();
        }
        self.set_status(&message, "busy").await;
        let content = match &message.content {
            JupyterMessageContent::InterruptRequest(_) => {
                self.interrupter.iter().filter(|_| self.running.is_some()).for_each(Interrupter::interrupt);
                Some(json!({ "status": "ok" }))
            }
            JupyterMessageContent::ShutdownRequest(request) => {
                Some(json!({ "status": "ok", "restart": request.restart }))
            }
            // There are no targets to open a comm to, and the specification says to close it at once.
            JupyterMessageContent::CommOpen(open) => {
                self.publish(&message, "comm_close", json!({ "comm_id": open.comm_id, "data": {} })).await;
                None
            }
            other => self.replies.answer(other),
        };
        if let Some(content) = content {
            self.reply(channel, &message, content).await;
        }
        self.set_status(&message, "idle").await;
        // A front end shows the last status that it heard, whichever request that was for.
        if let Some(running) =
            self.running.as_ref().map(|running| running.message.clone()).filter(|_| channel == Channel::Shell)
        {
            self.set_status(&running, "busy").await;
        }
    }

    fn share_queue(&self) {
        *self.runner.queued.lock().unwrap_or_else(PoisonError::into_inner) =
            self.queue.iter().take(100).map(|(_, request)| request.code.clone()).collect();
    }

    async fn start_next(&mut self) -> Result<()> {
        let Some((message, request)) = self.queue.pop_front_if(|_| self.running.is_none()) else { return Ok(()) };
        self.share_queue();
        if request.store_history && !request.silent {
            self.replies.history.push((request.code.clone(), None));
        }
        let count = self.replies.history.len();
        self.runner.cells.send((request.code.clone(), count))?;
        self.set_status(&message, "busy").await;
        if !request.silent {
            self.publish(&message, "execute_input", json!({ "code": request.code, "execution_count": count })).await;
        }
        self.running = Some(Running { message, request, shows_progress: false });
        Ok(())
    }

    async fn update(&mut self, update: Update) -> Result<()> {
        let Some(mut running) = self.running.take() else { return Ok(()) };
        match update {
            Update::Done(outcome) => self.finish(running, outcome).await,
            Update::Output(output) => {
                if !running.request.silent {
                    self.show(&mut running, output).await;
                }
                self.running = Some(running);
            }
        }
        self.start_next().await
    }

    async fn show(&mut self, running: &mut Running, output: Output) {
        if let (Output::Result(bundle), Some(last)) =
            (&output, self.replies.history.last_mut().filter(|_| running.request.store_history))
        {
            last.1 = bundle.get("text/plain").cloned();
        }
        let (kind, content) = match (output.to_json(self.replies.history.len()), output) {
            (Some(message), _) => message,
            // One line that is rewritten in place, and emptied when the job is over.
            (None, output) => {
                let data =
                    if let Output::Progress(Some(text)) = output { json!({ "text/plain": text }) } else { json!({}) };
                let kind = if std::mem::replace(&mut running.shows_progress, true) {
                    "update_display_data"
                } else {
                    "display_data"
                };
                (
                    kind,
                    json!({ "data": data, "metadata": {}, "transient": { "display_id": running.message.header.msg_id } }),
                )
            }
        };
        self.publish(&running.message, kind, content).await;
    }

    async fn finish(&mut self, Running { message, request, .. }: Running, outcome: Result<(), Failure>) {
        let mut content = match &outcome {
            Ok(()) => {
                let refusal = json!({ "status": "error", "ename": "Error", "evalue": "user_expressions are not supported", "traceback": [] });
                let expressions: serde_json::Map<_, _> = request
                    .user_expressions
                    .iter()
                    .flatten()
                    .map(|(name, _)| (name.clone(), refusal.clone()))
                    .collect();
                json!({ "payload": [], "user_expressions": expressions })
            }
            Err(failure) => failure.to_json(),
        };
        if outcome.is_err() && !request.silent {
            self.publish(&message, "error", content.clone()).await;
        }
        let stops = outcome.is_err() && request.stop_on_error && !request.silent;
        // The rest of a Run All may still be on its way.
        while stops && let Ok(Ok(late)) = timeout(Duration::from_millis(15), wire::read(&mut self.shell)).await {
            self.handle(Channel::Shell, late).await;
        }
        content["status"] = if outcome.is_ok() { "ok" } else { "error" }.into();
        content["execution_count"] = self.replies.history.len().into();
        self.reply(Channel::Shell, &message, content).await;
        self.set_status(&message, "idle").await;
        while let Some((aborted, _)) = self.queue.pop_front_if(|_| stops) {
            self.set_status(&aborted, "busy").await;
            self.reply(
                Channel::Shell,
                &aborted,
                json!({ "status": "aborted", "execution_count": self.replies.history.len() }),
            )
            .await;
            self.set_status(&aborted, "idle").await;
        }
    }
}
