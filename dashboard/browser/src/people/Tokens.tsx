import { KeyRound, Plus } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, at, body, everything } from "../api/client";
import { useAnswer } from "../api/queries";
import type { Token } from "../api/types";
import { DeleteButton, Secret } from "../ui/actions";
import { Dialog, DialogButton } from "../ui/Dialog";
import { When } from "../ui/facts";
import { Field } from "../ui/fields";
import { type Entries, Form } from "../ui/Form";
import { Card } from "../ui/Page";
import { Empty, Loaded } from "../ui/status";
import { type Column, Table } from "../ui/Table";

const COLUMNS: Column<Token>[] = [
  { title: "Name", kind: "name", cell: ({ name }) => name },
  { title: "Made", cell: ({ created_at }) => <When at={created_at} /> },
  { title: "Last used", cell: ({ used_at }) => (used_at ? <When at={used_at} /> : "Never") },
  {
    title: "Actions",
    kind: "actions",
    cell: ({ id, name }) => (
      <DeleteButton
        verb="Revoke"
        what={name}
        action={() => api.DELETE("/api/v1/tokens/{token_id}", at({ token_id: id }))}
      >
        Scripts that use this token stop working at once.
      </DeleteButton>
    ),
  },
];

export function Tokens() {
  const tokens = useAnswer(["tokens"], () => everything((query) => api.GET("/api/v1/tokens", { params: { query } })));
  const [secret, setSecret] = useState<string>();

  async function create({ text }: Entries) {
    setSecret((await body(api.POST("/api/v1/tokens", { body: { name: text("name") } }))).secret);
  }

  const about = (
    <>
      A script can do all that you can. See the{" "}
      <a href="/api/v1/openapi.json" target="_blank">
        OpenAPI description
      </a>
      .
    </>
  );
  const add = (
    <DialogButton button={{ icon: Plus, text: "New token" }} title="New token">
      <Form submit="Make token" onSubmit={create}>
        <Field name="name" label="Name" hint="What will use it." required />
      </Form>
    </DialogButton>
  );
  return (
    <Card title="API tokens" about={about} actions={add} flush>
      <Loaded query={tokens}>
        {(rows) =>
          rows.length ? <Table rows={rows} columns={COLUMNS} /> : <Empty icon={KeyRound} title="No tokens" />
        }
      </Loaded>
      {secret && (
        <Dialog title="Your new token" onClose={() => setSecret(undefined)}>
          <Secret label="Token" value={secret}>
            Copy it now: it is not shown again. Send it as <code>Authorization: Bearer TOKEN</code>.
          </Secret>
        </Dialog>
      )}
    </Card>
  );
}
