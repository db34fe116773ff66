//! What happens while work is under way: a further prompt, a question to the user, and a cancel.

use std::time::Duration;

use interop_engine::{Message, Stop};
use interop_protocol::{code, content, method, permission};
use tokio::time::timeout;

use crate::agent::cases::cancel::SOON;
use crate::agent::cases::file_errand::FileErrand;
use crate::agent::cases::stopping::running_turn;
use crate::agent::cases::subagents::delegating;
use crate::agent::context::Context;
use crate::agent::refusal::refused;

/// A prompt that has no answer after this long is being held.
const HELD: Duration = Duration::from_millis(500);
/// How long a state may trail the event that it reports.
const LAG: Duration = Duration::from_secs(2);

pub async fn prompt_meanwhile(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let mut turn = running_turn(&client, &session).await?;
    // Whatever becomes of the second prompt ends with the session.
    client.spend();
    let (method, params) =
        client.version.prompt(&session.id, vec![content::text(&cx.subject.settings.prompt)]);
    let mut second = client.peer.request(method, params).await?;
    let what = "a prompt during work";
    if let Ok(answer) = second.response_within(HELD).await {
        cx.give(
            "insert.5",
            answer
                .result()
                .map(|_| format!("{what} was inserted"))
                .ok_or_else(|| refused(what, &answer)),
        )?;
        return Err(Stop::unexercised("the agent does not hold prompts"));
    }
    cx.give("insert.5", Ok(format!("{what} was held")))?;
    turn.cancel().await?;
    if !turn.end().await.map_err(Stop::unexercised)?.is("cancelled") {
        return Err(Stop::unexercised("the work did not end as `cancelled`"));
    }
    cx.test("cancel.10", async {
        client.has_code(
            &*second.response().await?,
            code::CANCELLED,
            "a held prompt that is cancelled",
        )
    })
    .await
}

pub async fn withdraw(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let mut errand = FileErrand::new(&client, &session);
    let (mut turn, request) = errand.hold().await?;
    let mut watch = client.peer.watch();
    let limit = SOON.min(cx.subject.options.timeout);
    cx.give(
        "insert.1",
        match timeout(limit, turn.response()).await {
            Ok(Ok(_)) => Ok("the prompt was answered while its work waited".to_owned()),
            // The connection or the time limit has ended, so no state can be waited for.
            Ok(Err(stop)) => return cx.give("insert.1", Err(stop)),
            Err(_) => {
                Err(Stop::wrong("the prompt has no answer while its work waits for a permission")
                    .showing(&request))
            }
        },
    )?;

    let waiting = async {
        // An overdue turn is cancelled here, and is then rightly idle.
        while turn.state != "requires_action" && turn.until(|_| true).await?.is_some() {}
        Ok::<_, Stop>(())
    };
    timeout(LAG, waiting).await.unwrap_or(Ok(()))?;
    cx.give(
        "state.3",
        match turn.state == "requires_action" {
            true => Ok("work that waited for a permission reported `requires_action`".to_owned()),
            false => Err(Stop::wrong(format!(
                "while the work waits for a permission, its state is {:?}",
                turn.state
            ))
            .showing(&request)),
        },
    )?;

    turn.cancel().await?;
    let is_withdrawal = |it: &Message| {
        it.method() == Some(method::CANCEL_REQUEST) && it["params"]["requestId"] == request["id"]
    };
    let (withdrawal, end) =
        tokio::join!(watch.any_within(limit, is_withdrawal), timeout(limit, turn.end()));
    client.peer.respond(&request, Ok(permission::cancelled())).await?;
    cx.give(
        "cancel.11",
        match (withdrawal, end) {
            (Some(_), Ok(_)) => Ok("the agent withdrew its request, and ended the work".to_owned()),
            (None, Ok(_)) => Err(Stop::wrong(
                "after the cancel, no `$/cancel_request` came for the open request",
            )
            .showing(&request)),
            (_, Err(_)) => {
                Err(Stop::wrong("after the cancel, the agent went on waiting for its permission")
                    .showing(&request))
            }
        },
    )?;
    turn.end().await.map(drop)
}

pub async fn dismissed(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let mut errand = FileErrand::new(&client, &session);
    let (mut turn, request) = errand.hold().await?;
    client.peer.respond(&request, Ok(permission::cancelled())).await?;
    turn.end().await?;
    cx.give("perm.6", errand.is_undone("its request was dismissed", &request, None).await)
}

pub async fn cancel_parent(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let mut watch = client.peer.watch();
    let (mut turn, announced) = delegating(&client, &session).await?;
    let child = &announced["params"]["update"]["sessionId"];
    turn.cancel().await?;
    let end = turn.end().await.map_err(Stop::unexercised)?;
    let is_listed = end.frame["params"]["update"]["background"]
        .as_array()
        .is_some_and(|list| list.iter().any(|it| it["sessionId"] == *child));
    if !end.is("cancelled") || is_listed {
        return Err(Stop::unexercised("no work that waited on a child was cancelled"));
    }
    // The child says so itself, or its parent does.
    let is_idle = |it: &Message| {
        let (params, update) = (&it["params"], &it["params"]["update"]);
        params["sessionId"] == *child && update["state"] == "idle"
            || update["sessionId"] == *child && update["state"]["state"] == "idle"
    };
    cx.give(
        "sub.22",
        match watch.any_within(SOON.min(cx.subject.options.timeout), is_idle).await {
            Some(_) => Ok("the child went idle with its parent".to_owned()),
            None => {
                Err(Stop::wrong("the parent's work was cancelled, but its child never went idle")
                    .showing(&end.frame))
            }
        },
    )
}
