import { KeyRound, Pencil, UserPlus } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, at, body } from "../api/client";
import { useAnswer } from "../api/queries";
import type { Invitation, Person, Role } from "../api/types";
import { Secret } from "../ui/actions";
import { Dialog, DialogButton } from "../ui/Dialog";
import { When } from "../ui/facts";
import { Check, Choices, Field } from "../ui/fields";
import { type Entries, Form } from "../ui/Form";
import { words } from "../ui/format";
import { Card, Page } from "../ui/Page";
import { Pager, usePage } from "../ui/Pager";
import { Loaded } from "../ui/status";
import { type Column, Table } from "../ui/Table";
import { PersonName, Standing } from "./PersonName";

type OnLink = { onLink: (invitation: Invitation) => void };

const ROLES = [
  { value: "labeler", label: "Labeler", about: "Labels and sees the maps, once added in a project's Settings" },
  { value: "operator", label: "Operator", about: "Runs projects and jobs, and manages people" },
];

function Invite({ onLink }: OnLink) {
  async function invite({ text }: Entries) {
    onLink(await body(api.POST("/api/v1/users", { body: { name: text("name"), role: text("role") as Role } })));
  }
  return (
    <DialogButton button={{ kind: "primary", icon: UserPlus, text: "Invite someone" }} title="Invite someone">
      <Form submit="Make a link" onSubmit={invite}>
        <Field name="name" label="Name" hint="They log in with it." required />
        <Choices name="role" label="Role" options={ROLES} />
      </Form>
    </DialogButton>
  );
}

function Manage({ person: { id, name, role, disabled }, onLink }: OnLink & { person: Person }) {
  const user = at({ user_id: id });
  const change = ({ text, has }: Entries) =>
    api.PATCH("/api/v1/users/{user_id}", { ...user, body: { role: text("role") as Role, disabled: has("disabled") } });
  const renew = async () => onLink(await body(api.POST("/api/v1/users/{user_id}/link", user)));
  return (
    <>
      <DialogButton
        button={{ kind: "quiet", icon: KeyRound, label: `New link for ${name}`, disabled }}
        title={`New link for ${name}`}
      >
        <Form submit="Make a link" onSubmit={renew}>
          <p>Whoever opens it can set a new password for this account.</p>
        </Form>
      </DialogButton>
      <DialogButton button={{ kind: "quiet", icon: Pencil, label: `Change ${name}` }} title={`Change ${name}`}>
        <Form submit="Save" onSubmit={change}>
          <Choices name="role" label="Role" options={ROLES} chosen={role} />
          <Check name="disabled" label="Disable the account, and end its logins and tokens" defaultChecked={disabled} />
        </Form>
      </DialogButton>
    </>
  );
}

export function PeoplePage() {
  const query = { page: usePage() };
  const people = useAnswer(["people", query], () => body(api.GET("/api/v1/users", { params: { query } })), {
    keepsLast: true,
  });
  const [invitation, setInvitation] = useState<Invitation>();
  const columns: Column<Person>[] = [
    { title: "Name", kind: "name", cell: (person) => <PersonName person={person} /> },
    { title: "Role", cell: ({ role }) => words(role) },
    { title: "Account", cell: (person) => <Standing person={person} /> },
    { title: "Added", cell: ({ created_at }) => <When at={created_at} /> },
    {
      title: "Actions",
      kind: "actions",
      cell: (person) => person.is_manageable && <Manage person={person} onLink={setInvitation} />,
    },
  ];
  return (
    <Page
      title="People"
      about="To give someone a project, add them in its settings."
      actions={<Invite onLink={setInvitation} />}
    >
      <Card flush>
        <Loaded query={people}>
          {(page) => (
            <>
              <Table rows={page.items} columns={columns} />
              <Pager of={page} />
            </>
          )}
        </Loaded>
      </Card>
      {invitation && (
        <Dialog title={`Link for ${invitation.person.name}`} onClose={() => setInvitation(undefined)}>
          <Secret label="One-time link" value={invitation.link}>
            Send them this link. It sets their password, once, within three days. It is not shown again.
          </Secret>
        </Dialog>
      )}
    </Page>
  );
}
