import { UserPlus } from "lucide-preact";
import { Link, useLocation } from "wouter-preact";
import { api, at, everything } from "../api/client";
import { useAnswer } from "../api/queries";
import type { Person } from "../api/types";
import { useMe, useProject } from "../app/context";
import { PersonName, Standing } from "../people/PersonName";
import { DeleteButton } from "../ui/actions";
import { DialogButton } from "../ui/Dialog";
import { Select } from "../ui/fields";
import { type Entries, Form } from "../ui/Form";
import { words } from "../ui/format";
import { Card } from "../ui/Page";
import { Loaded, Notice } from "../ui/status";
import { type Column, Table } from "../ui/Table";

const MEMBER = "/api/v1/projects/{project_id}/members/{user_id}";

function AddMember({ members }: { members: Person[] }) {
  const project_id = useProject().id;
  const people = useAnswer(["everybody"], () => everything((query) => api.GET("/api/v1/users", { params: { query } })));
  const add = ({ number }: Entries) => api.PUT(MEMBER, at({ project_id, user_id: number("user_id")! }));
  return (
    <Loaded query={people}>
      {(all) => {
        const others = all.filter(({ id, disabled }) => !disabled && !members.some((member) => member.id === id));
        if (!others.length)
          return (
            <Notice>
              Everybody is a member already. <Link href="/people">Invite someone</Link> first.
            </Notice>
          );
        return (
          <Form submit="Add" onSubmit={add}>
            <Select
              name="user_id"
              label="Person"
              options={others.map(({ id, name, role }) => ({ value: id, label: `${name} (${role})` }))}
            />
          </Form>
        );
      }}
    </Loaded>
  );
}

export function Members() {
  const project_id = useProject().id;
  const me = useMe();
  const [, navigate] = useLocation();
  const members = useAnswer(["members", project_id], () =>
    everything((query) =>
      api.GET("/api/v1/projects/{project_id}/members", { params: { path: { project_id }, query } }),
    ),
  );

  async function remove(user_id: number) {
    await api.DELETE(MEMBER, at({ project_id, user_id }));
    if (user_id === me.id) navigate("/");
  }

  const columns: Column<Person>[] = [
    { title: "Name", kind: "name", cell: (person) => <PersonName person={person} /> },
    { title: "Role", cell: ({ role }) => words(role) },
    { title: "Account", cell: (person) => <Standing person={person} /> },
    {
      title: "Actions",
      kind: "actions",
      cell: ({ id, name }) => (
        <DeleteButton verb="Remove" what={name} action={() => remove(id)}>
          {id === me.id ? "You" : "They"} will no longer see this project. The account and its work stay.
        </DeleteButton>
      ),
    },
  ];
  const add = (
    <DialogButton button={{ icon: UserPlus, text: "Add member" }} title="Add a member">
      <AddMember members={members.data ?? []} />
    </DialogButton>
  );
  return (
    <Card title="Members" about="Only members can see this project." actions={add} flush>
      <Loaded query={members}>{(rows) => <Table rows={rows} columns={columns} />}</Loaded>
    </Card>
  );
}
