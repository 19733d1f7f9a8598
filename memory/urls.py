from django.urls import path

from foundation.uploads.views import upload
from memory import views
from memory.anchors import views as anchors
from memory.anchors.why import views as why
from memory.cues import views as cues
from memory.documents import views as documents
from memory.projects import views as projects
from memory.reports import views as reports
from memory.review import views as review
from memory.spaces import views as spaces

urlpatterns = [
    path("memory/", views.record_list, name="memory"),
    path("memory/add/<str:store>/", views.add_record, name="record-add"),
    path("memory/<int:pk>/", views.record_detail, name="record"),
    path("memory/<int:pk>/supersede/", views.supersede_record, name="record-supersede"),
    path("memory/<int:pk>/cues/", cues.edit_cues, name="record-cues"),
    path("memory/<int:pk>/adr/", documents.download_adr, name="record-adr"),
    path("review/cues/", cues.held_cues, name="held-cues"),
    path("memory/find/", views.find_record, name="record-find"),
    path("memory/<int:pk>/share/", spaces.share_record, name="record-share"),
    path("memory/<int:pk>/project/", projects.set_record_project, name="record-project"),
    path("sessions/<int:pk>/project/", projects.set_session_project, name="session-project"),
    path("projects/", projects.project_list, name="projects"),
    path("projects/<int:pk>/", projects.project_detail, name="project"),
    path("projects/<int:pk>/guide/", projects.download_guide, name="project-guide"),
    path("projects/<int:pk>/why/", why.explain, name="project-why"),
    path("projects/<int:pk>/keep-apart/", projects.keep_apart, name="project-keep-apart"),
    path("projects/<int:pk>/merge/", projects.merge_project, name="project-merge"),
    path("spaces/", spaces.space_list, name="spaces"),
    path("own-space/", spaces.create_own_space, name="own-space"),
    path("spaces/<str:name>/", spaces.space_detail, name="space"),
    path("spaces/<str:name>/add/", spaces.add_member, name="space-add"),
    path("spaces/<str:name>/remove/", spaces.remove_member, name="space-remove"),
    path("spaces/<str:name>/close/", spaces.close_space, name="space-close"),
    path("review/", review.review, name="review"),
    path("review/list/", review.review_list, name="review-list"),
    path("review/reports/", reports.report_list, name="reports"),
    path("review/moved/", anchors.list_moved, name="review-moved"),
    path("memory/<int:pk>/holds/", anchors.confirm, name="record-holds"),
    path("memory/<int:pk>/anchors/", anchors.choose_anchors, name="record-anchors"),
    path("review/moved/<int:pk>/retract/", anchors.retract, name="moved-retract"),
    path("import/memory/", upload, {"app": "memory"}, name="memory-import"),
    path("export/memory/", views.export_logs, name="memory-export"),
]
