// The pages in docs/rules/, which are built in. They are also where a rule's causes are listed.
#pragma once

const char *rule_page(const char *rule);  // Markdown; NULL where there is none
