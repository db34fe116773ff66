//! Puts an agent on the mock model, and makes sure of that before any load is sent.

use std::sync::Arc;

use interop_mock_model::{Preset, Sandbox};

use super::{Fleet, Place, Plan, Prompt, SetupError, Target};
use crate::{Limit, Running};

/// The choice of a scripted model.
#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None)]
pub struct MockModel {
    #[arg(long, value_name = "PRESET", value_parser = Preset::find, help = Preset::HELP)]
    mock_model: Option<Preset>,
}

impl MockModel {
    /// Gives the target a mock of its own, if one was asked for, and tries it with one prompt.
    pub async fn attach(&self, target: &mut Target) -> Result<(), SetupError> {
        let Some(preset) = &self.mock_model else { return Ok(()) };
        if matches!(target.place, Place::Url(_)) {
            return Err(SetupError::MockAtUrl);
        }
        let sandbox = Arc::new(Sandbox::start(preset)?);
        sandbox.model.on_left_out(|words| eprintln!("warning: mock model: {words}"));
        target.access.sandbox = Some(Arc::clone(&sandbox));
        let mut fleet = Fleet::launch(target, 1)?;
        fleet.ready().await;
        let prompt = Prompt::choose(None, None, false);
        fleet.prompt(Plan { prompt, limit: Limit::Prompts(1), rate: None }).await;
        // If the mock was called, any fault will show again in the run itself.
        let fault = fleet.stop().await.err().and_then(|faults| faults.outcomes().next());
        let fault = fault.map(|it| format!("; {}", it.detail)).unwrap_or_default();
        sandbox.require_call().map_err(|never| SetupError::MockUnused(never, fault))
    }
}
