"""These models were the sessions app's. Their tables stay as they are."""

from django.db import migrations
from django.db.migrations.state import ProjectState


class AdoptModels(migrations.SeparateDatabaseAndState):
    def state_forwards(self, app_label: str, state: ProjectState) -> None:
        for name in ("batch", "sentspan", "claim"):
            model = state.models["agent_sessions", name].clone()
            model.app_label = app_label
            model.options["db_table"] = f"agent_sessions_{name}"
            if "batch" in model.fields:
                *_, options = model.fields["batch"].deconstruct()
                model.fields["batch"] = type(model.fields["batch"])(**{**options, "to": "distillation.batch"})
            state.add_model(model)
        for name in ("claim", "sentspan", "batch"):
            state.remove_model("agent_sessions", name)


class Migration(migrations.Migration):
    dependencies = [("agent_sessions", "0001_initial")]
    operations = [AdoptModels()]
