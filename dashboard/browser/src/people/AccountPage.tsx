import { api, ApiError } from "../api/client";
import { useMe } from "../app/context";
import { Field } from "../ui/fields";
import { type Entries, Form } from "../ui/Form";
import { Card, Page } from "../ui/Page";
import { announce } from "../ui/Toasts";
import { Tokens } from "./Tokens";

async function changePassword({ text }: Entries, form: HTMLFormElement) {
  if (text("new") !== text("again")) throw new ApiError(400, "", { again: "The two passwords differ." });
  await api.PUT("/api/v1/me/password", { body: { current: text("current"), new: text("new") } });
  form.reset();
  announce("Your password is changed.");
}

export function AccountPage() {
  const { name, role } = useMe();
  return (
    <Page title="Account" about={`Logged in as ${name}, ${role === "operator" ? "an operator" : "a labeler"}.`} narrow>
      <Card title="Password" about="Changing it logs you out everywhere else.">
        <Form submit="Change password" onSubmit={changePassword}>
          <input hidden readOnly autocomplete="username" value={name} />
          <div class="fields">
            <Field name="current" label="Present password" type="password" autocomplete="current-password" required />
            <Field name="new" label="New password" type="password" autocomplete="new-password" required />
            <Field name="again" label="New password again" type="password" autocomplete="new-password" required />
          </div>
        </Form>
      </Card>
      <Tokens />
    </Page>
  );
}
