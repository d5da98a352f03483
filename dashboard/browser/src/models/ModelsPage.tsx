import { GraduationCap, Upload } from "lucide-preact";
import { api, at } from "../api/client";
import { isActive, useJobs, useModels } from "../api/reads";
import type { Model } from "../api/types";
import { useProject } from "../app/context";
import { JobTable } from "../jobs/JobTable";
import { StartJob } from "../jobs/StartJob";
import { useAddress } from "../ui/address";
import { DialogButton } from "../ui/Dialog";
import { Field, Select } from "../ui/fields";
import { type Entries, Form } from "../ui/Form";
import { Card, Page } from "../ui/Page";
import { Empty, Loaded } from "../ui/status";
import { useUploads } from "../ui/useUploads";
import { Comparison } from "./Comparison";
import { Evaluations } from "./Evaluations";
import { LatestLearningCurve } from "./LatestLearningCurve";
import { versionName } from "./measures";
import { OperatorGraph } from "./OperatorGraph";
import { Threshold } from "./Threshold";
import { Versions } from "./Versions";

function ImportModel() {
  const project_id = useProject().id;
  const { sending, progress } = useUploads(project_id);
  const submit = ({ files }: Entries) =>
    sending(files("upload_id"), ([id]) =>
      api.POST("/api/v1/projects/{project_id}/models", { ...at({ project_id }), body: { upload_id: id! } }),
    );
  return (
    <Form submit="Import" onSubmit={submit}>
      <Field
        name="upload_id"
        label="Model file"
        type="file"
        required
        hint="From another project, or from the command line."
      />
      {progress}
    </Form>
  );
}

function Trainings() {
  const running = useJobs({ project_id: useProject().id, kind: "train", per_page: 10 }).data?.items.filter(isActive);
  return running?.length ? (
    <Card title="In training" flush>
      <JobTable jobs={running} />
    </Card>
  ) : null;
}

function Models({ models }: { models: Model[] }) {
  const address = useAddress();
  const model =
    models.find(({ id }) => id === address.number("model")) ?? models.find((each) => each.is_current) ?? models[0]!;
  const others = models.filter((each) => each !== model);
  const rival = others.find(({ id }) => id === address.number("rival"));
  const optionsOf = (some: Model[]) => some.map((each) => ({ value: each.id, label: versionName(each) }));
  return (
    <>
      <Versions models={models} onShow={({ id }) => address.change({ model: id })} />
      {others.length > 0 && (
        <div class="row filters">
          <Select
            name="model"
            label="Show"
            options={optionsOf(models)}
            value={model.id}
            onChange={(id) => address.change({ model: id })}
          />
          <Select
            name="rival"
            label="Compare with"
            options={[{ value: "", label: "None" }, ...optionsOf(others)]}
            value={rival?.id ?? ""}
            onChange={(id) => address.change({ rival: id })}
          />
        </div>
      )}
      {rival && <Comparison models={[model, rival]} />}
      <Threshold key={`threshold ${model.id}`} model={model} rival={rival} />
      <OperatorGraph key={`graph ${model.id}`} model={model} />
      <Evaluations model={model} />
      <LatestLearningCurve />
    </>
  );
}

export function ModelsPage() {
  const actions = (
    <>
      <DialogButton button={{ icon: Upload, text: "Import" }} title="Import a model">
        <ImportModel />
      </DialogButton>
      <StartJob job="train" kind="primary" />
    </>
  );
  return (
    <Page title="Models" actions={actions}>
      <Trainings />
      <Loaded query={useModels(useProject().id)}>
        {(models) =>
          models.length ? (
            <Models models={models} />
          ) : (
            <Card>
              <Empty icon={GraduationCap} title="No models yet">
                Train one from your labels. Each training adds a version that you can compare with the others.
              </Empty>
            </Card>
          )
        }
      </Loaded>
    </Page>
  );
}
