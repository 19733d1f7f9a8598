from django.urls import path

from foundation.uploads.views import upload
from skills import views

urlpatterns = [
    path("skills/", views.skill_list, name="skills"),
    path("skills/<int:pk>/", views.skill_detail, name="skill"),
    path("skills/<int:pk>/remove/", views.remove_skill, name="skill-remove"),
    path("skills/<int:pk>/versions/<int:number>/", views.skill_detail, name="skill-version"),
    path("skills/<int:pk>/versions/<int:number>/files/<int:file>/", views.download_file, name="skill-file"),
    path("import/skills/", upload, {"app": "skills"}, name="skills-import"),
    path("export/skills/", views.export_skills, name="skills-export"),
]
