//! An ACP agent as a subject of the benchmark.

use interop_mock_model::Script;

use super::{Fleet, Plan, Prompt, SetupError, Target};
use crate::{Faults, Limit, Running, Subject, Tally, Workload};

impl Subject for Target {
    type Running = Fleet;
    type Error = SetupError;

    fn name(&self) -> String {
        Self::name(self)
    }

    fn launch(&self, clients: u32) -> Result<Fleet, SetupError> {
        Fleet::launch(self, clients)
    }
}

impl Running for Fleet {
    async fn ready(&mut self) -> Result<(), Faults> {
        Self::ready(self).await;
        self.take_faults().into_result()
    }

    fn may_cost(&self) -> bool {
        Self::may_cost(self)
    }

    async fn play(&mut self, workload: &Workload, limit: Limit) -> (Tally, Faults) {
        let prompt = match (workload.chunks, &self.sandbox) {
            (Some(count), Some(sandbox)) => {
                let script = Script::counting(count.try_into().unwrap_or(u16::MAX), 0);
                let text = sandbox.model.cue(script).prompt(&workload.prompt);
                // An agent may join the model's pieces or cut them anew.
                Prompt::Text { text, chunks: None }
            }
            (Some(count), None) if self.echoes() => {
                Prompt::Text { text: format!("#stream {count}"), chunks: Some(count) }
            }
            _ => Prompt::Text { text: workload.prompt.clone(), chunks: None },
        };
        self.prompt(Plan { prompt, limit, rate: None }).await;
        (self.take_tally(), self.take_faults())
    }

    async fn stop(mut self) -> Result<(), Faults> {
        self.close(u32::MAX).await;
        self.take_faults().into_result()
    }
}
